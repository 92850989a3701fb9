"""The keyboard, the clipboard and the sounds of a desktop. Nothing here knows of speech."""
