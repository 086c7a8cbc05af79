"""What every other part needs to know about text and messages: tokens, words and turns."""
