"""What steers a search besides the sound: hotwords, a language model, the dictionary and the alphabet."""
