- id: cudnn-vendor-check
  name: Check the cuDNN frontend pin
  description: Compare the checkout, the lock, the patches and the project's declarations with the pin.
  entry: cudnn-vendor check --no-installed
  language: python
  pass_filenames: false
  always_run: true
