"""Users' own methods, generators and metrics: loading, naming, calling and fingerprinting them."""
