# The five core models on the four full datasets of Wang et al. (2018), by nested cross-validation.
name: uci
seed: 0
datasets:
  - {name: wdbc, label: BC}
  - {name: cmc, label: Cmc}
  - {name: kr-vs-kp, label: Kr-vs-Kp}
  - {name: magic, label: MAGIC}
encoding: codes  # keeps the paper's dimensions: 30, 9, 36 and 10
models:
  - lssvm
  - kmeans-lssvm
  - meanshift-lssvm
  - lsptsvm
  - nlsptsvm
evaluation: {protocol: nested, folds: 10, inner_folds: 5}
