"""Files, video and streams as one-channel frames."""
