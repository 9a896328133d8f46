# Tests the two papers' claims on 79 datasets of Fernández-Delgado's collection. Requires --data-dir.
#
# docs/survey.md has the method and results. Every model searches its default grid.
name: survey
seed: 0
datasets: ["uci121/*"]
models:
  - {model: svm, label: SVM}
  - {model: lssvm, label: LS-SVM}
  - {model: lsptsvm, label: LSPTSVM}
  - {model: nlsptsvm, label: NLSPTSVM}
  - {model: nlsptsvm, label: NLSPTSVM one axis, params: {n_axes: 1}}
  # These five models keep about 45% of the training rows.
  - {model: meanshift-lssvm, label: Mean shift}
  - {model: kmeans-lssvm, label: K-means}
  - {model: kmeans-lssvm, label: K-means same K, params: {n_clusters: meanshift}}
  - {model: random-lssvm, label: Random rows}
  - {model: reduced-lssvm, label: Reduced, params: {n_centers: 0.45}}
evaluation: {protocol: [nested, fixed-tuning]}
report:
  control: SVM
  comparisons:
    ding2014:
      - [NLSPTSVM, NLSPTSVM one axis]
      - [NLSPTSVM, LSPTSVM]
      - [NLSPTSVM, LS-SVM]
      - [NLSPTSVM, SVM]
    wang2018:
      - [Mean shift, K-means]
      - [Mean shift, K-means same K]
      - [Mean shift, Random rows]
      - [Mean shift, Reduced]
      - [Mean shift, LS-SVM]
  tables: [comparisons, total-costs, optimism, uci121]
