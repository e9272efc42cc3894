"""What both services import, one small module for each job."""
