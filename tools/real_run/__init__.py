"""The parts of `tools/real_model.py`."""
