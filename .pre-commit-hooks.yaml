- id: dmalens
  name: dmalens
  description: Finds the faults that hang DMA programs in MLIR files.
  entry: dmalens check
  language: python
  files: \.mlir$
  require_serial: true
- id: dmalens-fmt
  name: dmalens fmt
  description: Mends the indentation and spacing of MLIR files.
  entry: dmalens fmt
  language: python
  files: \.mlir$
  require_serial: true
- id: dmalens-run
  name: dmalens run
  description: Runs the script that `args` names, with no compiler or device, and checks its designs.
  entry: dmalens run --dry
  language: python
  types: [python]
  pass_filenames: false
