# Ding and Hua (2014), reconstructed: the RBF models on the bundled binary UCI datasets with
# fewer than 1,000 rows.
#
# `nested` tunes without the test rows. `best-of-grid` is optimistic; it is included for comparison
# with published values, because most twin SVM papers use it.
name: ding2014-uci-rbf
seed: 0

datasets: [hepatitis, sonar, haberman, bupa, ionosphere, votes, wdbc, breast-w, tic-tac-toe]

models:
  - {model: nlsptsvm, label: NLSPTSVM one axis, params: {n_axes: 1}}
  - {model: nlsptsvm, label: NLSPTSVM}
  - {model: lsptsvm, label: Linear LSPTSVM} # baseline for the kernel models
  - {model: ptsvm, label: PTSVM, params: {kernel: rbf}}
  - {model: mvsvm, label: MVSVM, params: {kernel: rbf}}
  - {model: twsvm, label: TWSVM, params: {kernel: rbf}}
  - {model: lstsvm, label: LSTSVM, params: {kernel: rbf}}
  - {model: gepsvm, label: GEPSVM, params: {kernel: rbf}}
  - {model: psvm, label: PSVM, params: {kernel: rbf}}
  - {model: lssvm, label: LS-SVM}
  - {model: svm, label: SVM}

evaluation: {protocol: [nested, best-of-grid], folds: 10}

report:
  published: twin-svm-uci
  control: NLSPTSVM
  tables: [scores, published, optimism]
  note: >-
    Our reconstruction of an experiment that Ding and Hua (2014) name; their own settings and
    figures were not available to us.
