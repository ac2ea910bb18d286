"""Local scores, a file each; larger is better. catalog.py names them."""
