"""Write certificates. Nothing here is trusted: the files beside `checker.py` replay them."""
