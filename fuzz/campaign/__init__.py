"""A campaign tests a subject on random programs. It lives in a folder, and goes on where it stopped."""
