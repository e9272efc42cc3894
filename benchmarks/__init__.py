"""The experiment behind docs/comparison.md. Run it with: make compare"""
