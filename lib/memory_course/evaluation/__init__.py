"""Conversations to test a memory on, and the bench that scores it."""
