"""What `bench` writes: tables, figures and one self-contained page."""
