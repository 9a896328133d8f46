# Regression check: every model on four datasets. `make check` compares it with results/reference/check.
name: check
seed: 0
datasets:
  - {name: wdbc, label: BC, train_size: 300}
  - {name: cmc, label: Cmc, train_size: 300}
  - {name: kr-vs-kp, label: Kr-vs-Kp, train_size: 400}
  - {name: magic, label: MAGIC, train_size: 600, test_size: 5000}
encoding: codes
models:
  - lssvm
  - kmeans-lssvm
  - meanshift-lssvm
  - {model: meanshift-lssvm, label: meanshift-lssvm margin, params: {distance: margin}}
  - random-lssvm
  - {model: pruned-lssvm, grid: {C: [1, 16], gamma: [0.01, 0.05]}}
  - {model: reduced-lssvm, params: {n_centers: 0.1}}
  - {model: reduced-lssvm, label: reduced-lssvm greedy, params: {centers: greedy, n_centers: 0.1}}
  - lsptsvm
  - nlsptsvm
  - ptsvm
  - mvsvm
  - twsvm
  - lstsvm
  - gepsvm
  - psvm
  - {model: twsvm, label: twsvm rbf, params: {kernel: rbf}}
  - {model: lstsvm, label: lstsvm rbf, params: {kernel: rbf}}
  - tbsvm
  - ilstsvm
  - rels-tsvm
  - iflstsvm
  - rflstsvm-cil
  - wltsvm
  # Small grids, because the default grids of these models are too slow for this check.
  - {model: pin-gtsvm, grid: {c1: [0.25, 4], tau: [0.5, 1.0]}}
  - {model: iftsvm, grid: &few {c1: [0.25, 4], c3: [0.01, 1]}}
  - {model: tbsvm, label: tbsvm rbf, params: {kernel: rbf}, grid: *few}
  - {model: iflstsvm, label: iflstsvm rbf, params: {kernel: rbf}, grid: *few}
  - {model: wltsvm, label: wltsvm rbf, params: {kernel: rbf}, grid: *few}
  - {model: ptsvm, label: ptsvm rbf, params: {kernel: rbf}, grid: {n_axes: [1, 2]}}
  - {model: mvsvm, label: mvsvm rbf, params: {kernel: rbf}, grid: {beta: [0.01, 1], n_axes: [1, 2]}}
  - svm
  - linear-svm
  # No search: tuning can mask a regression by selecting other hyperparameters.
  - {model: lssvm, label: lssvm fixed, params: {C: 0.05, gamma: 0.5}, grid: {}}
  - {model: lsptsvm, label: lsptsvm 3 axes, params: {n_axes: 3}, grid: {}}
  - {model: nlsptsvm, label: nlsptsvm 3 axes, params: {n_axes: 3}, grid: {}}
evaluation: {protocol: holdout, repeats: 4}
