"""The chemometric methods: arrays in, arrays out."""
