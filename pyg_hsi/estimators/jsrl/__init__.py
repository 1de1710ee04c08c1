"""JSRL, and SAPC, which starts it."""
