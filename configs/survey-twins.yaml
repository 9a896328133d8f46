# Every kernel twin model against a tuned SVM, on the survey's 40 binary datasets. Requires --data-dir.
#
# docs/survey.md has the method and results. Every model searches its default grid.
name: survey-twins
seed: 0
datasets: [uci121/two-class]
models:
  - {model: svm, label: SVM}
  - {model: nlsptsvm, label: NLSPTSVM}
  - {model: ptsvm, label: PTSVM, params: &rbf {kernel: rbf}}
  - {model: mvsvm, label: MVSVM, params: *rbf}
  - {model: gepsvm, label: GEPSVM, params: *rbf}
  - {model: psvm, label: PSVM, params: *rbf}
  - {model: twsvm, label: TWSVM, params: *rbf}
  - {model: tbsvm, label: TBSVM, params: *rbf}
  - {model: pin-gtsvm, label: Pin-GTSVM, params: *rbf}
  - {model: iftsvm, label: IFTSVM, params: *rbf}
  - {model: wltsvm, label: WLTSVM, params: *rbf}
  - {model: lstsvm, label: LSTSVM, params: *rbf}
  - {model: ilstsvm, label: ILSTSVM, params: *rbf}
  - {model: rels-tsvm, label: RELS-TSVM, params: *rbf}
  - {model: iflstsvm, label: IFLSTSVM, params: *rbf}
  - {model: rflstsvm-cil, label: RFLSTSVM-CIL, params: *rbf}
evaluation: {protocol: [nested, fixed-tuning]}
report:
  control: SVM
  tables: [effects, total-costs, optimism, uci121]
