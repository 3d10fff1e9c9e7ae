"""From files to samples: finding them, and their time, volume and identity."""
