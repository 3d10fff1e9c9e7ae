"""What CytoSense instruments and their CytoClus software write."""
