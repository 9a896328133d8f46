# Ding and Hua (2014), reconstructed: training time on NDC data from 500 to 1,000,000 rows.
#
# As is usual for NDC, nothing is tuned: penalties keep their defaults, gamma is 1 / n_features, and
# each dataset has 10% additional rows for testing.
name: ding2014-ndc
seed: 0

datasets:
  - {generator: ndc, label: NDC-500, rows: 500, test_rows: 50}
  - {generator: ndc, label: NDC-1k, rows: 1000, test_rows: 100}
  - {generator: ndc, label: NDC-2k, rows: 2000, test_rows: 200}
  - {generator: ndc, label: NDC-5k, rows: 5000, test_rows: 500}
  - {generator: ndc, label: NDC-10k, rows: 10000, test_rows: 1000}
  - {generator: ndc, label: NDC-100k, rows: 100000, test_rows: 10000}
  - {generator: ndc, label: NDC-1M, rows: 1000000, test_rows: 100000}

models:
  - {model: lsptsvm, label: LSPTSVM, grid: {}}
  - {model: lstsvm, label: LSTSVM, grid: {}}
  - {model: psvm, label: PSVM, grid: {}}
  - {model: ptsvm, label: PTSVM, grid: {}}
  - {model: twsvm, label: TWSVM, grid: {}}
  - {model: nlsptsvm, label: NLSPTSVM, grid: {}}
  - {model: lstsvm, label: RBF LSTSVM, params: {kernel: rbf}, grid: {}}
  - model: twsvm
    label: RBF TWSVM
    params: {kernel: rbf}
    grid: {}
    # NDC-1M is excluded: it needs 20 GB, so some machines would skip it.
    datasets: [NDC-500, NDC-1k, NDC-2k, NDC-5k, NDC-10k, NDC-100k]
  - {model: reduced-lssvm, label: Reduced LS-SVM, grid: {}}
  - model: lssvm
    label: LS-SVM
    grid: {}
    # From 100,000 rows, the selected solver and its time depend on the available memory.
    datasets: [NDC-500, NDC-1k, NDC-2k, NDC-5k, NDC-10k]

evaluation: {protocol: holdout}

report:
  published: twin-svm-ndc
  control: NLSPTSVM
  tables: [scaling, scores]
  figures: [scaling]
  note: >-
    Our reconstruction of an experiment that Ding and Hua (2014) name; their own settings and
    figures were not available to us.
