"""The one-command demo and its stand-in model. The core imports nothing from here."""
