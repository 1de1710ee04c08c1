collect_ignore = ["paint_three_fields.py", "user.py"]  # they need a screen
