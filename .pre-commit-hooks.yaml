- id: cudnn-vendor-check
  name: Check the cuDNN frontend pin
  description: Compare the checkout, the lock, the patches and the project's declarations with the pin.
  entry: cudnn-vendor check --no-installed
  language: python
  pass_filenames: false
  always_run: true
- id: cudnn-vendor-audit
  name: Audit the uses of the cuDNN frontend
  description: Check the project's code against every frontend in its range.
  entry: cudnn-vendor audit
  language: python
  # A gate may be in another file than the use, so the whole project is read.
  pass_filenames: false
  types_or: [python, toml, plain-text, ini]
