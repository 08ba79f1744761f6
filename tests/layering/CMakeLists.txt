yoke_add_python_test(layering layering_test.py)
