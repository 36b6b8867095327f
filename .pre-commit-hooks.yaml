- id: memlift
  name: memlift lint
  entry: memlift lint
  language: system
  files: \.cuh?$
  exclude: (^|/)memlift\.cuh$
  require_serial: true
