"""What lies between the bytes of a media file and its samples."""
