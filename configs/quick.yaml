# The five core models with their default grids, on three small datasets.
name: quick
seed: 0
datasets: [wdbc, ionosphere, sonar]
models:
  - lssvm
  - kmeans-lssvm
  - meanshift-lssvm
  - lsptsvm
  - nlsptsvm
evaluation: {protocol: nested, folds: 5, inner_folds: 5}
