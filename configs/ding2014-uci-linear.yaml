# Ding and Hua (2014), reconstructed: the linear models on the bundled binary UCI datasets with
# fewer than 2,000 rows.
#
# `nested` tunes without the test rows. `best-of-grid` is optimistic; it is included for comparison
# with published values, because most twin SVM papers use it.
name: ding2014-uci-linear
seed: 0

datasets:
  [hepatitis, sonar, haberman, bupa, ionosphere, votes, wdbc, breast-w, tic-tac-toe, german, cmc]

models:
  # One unnormalized axis, as in the published results.
  - {model: lsptsvm, label: LSPTSVM one axis, params: {n_axes: 1, normalize: false}}
  - {model: lsptsvm, label: LSPTSVM}
  - {model: ptsvm, label: PTSVM one axis, params: {n_axes: 1}}
  - {model: ptsvm, label: PTSVM}
  - {model: mvsvm, label: MVSVM}
  - {model: twsvm, label: TWSVM}
  - {model: lstsvm, label: LSTSVM}
  - {model: gepsvm, label: GEPSVM}
  - {model: psvm, label: PSVM}
  - {model: linear-svm, label: SVM}

evaluation: {protocol: [nested, best-of-grid], folds: 10}

report:
  published: twin-svm-uci
  control: LSPTSVM
  note: >-
    Our reconstruction of an experiment that Ding and Hua (2014) name; their own settings and
    figures were not available to us.
