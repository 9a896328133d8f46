# Ding and Hua (2014), reconstructed: held-out accuracy by number of recursive axes.
name: ding2014-axes
seed: 0

datasets: [hepatitis, sonar, haberman, bupa, ionosphere, votes]

models:
  - {model: lsptsvm, label: LSPTSVM 1, series: LSPTSVM, params: {n_axes: 1}}
  - {model: lsptsvm, label: LSPTSVM 2, series: LSPTSVM, params: {n_axes: 2}}
  - {model: lsptsvm, label: LSPTSVM 3, series: LSPTSVM, params: {n_axes: 3}}
  - {model: lsptsvm, label: LSPTSVM 4, series: LSPTSVM, params: {n_axes: 4}}
  - {model: lsptsvm, label: LSPTSVM 5, series: LSPTSVM, params: {n_axes: 5}}
  - {model: nlsptsvm, label: NLSPTSVM 1, series: NLSPTSVM, params: {n_axes: 1}}
  - {model: nlsptsvm, label: NLSPTSVM 2, series: NLSPTSVM, params: {n_axes: 2}}
  - {model: nlsptsvm, label: NLSPTSVM 3, series: NLSPTSVM, params: {n_axes: 3}}
  - {model: nlsptsvm, label: NLSPTSVM 4, series: NLSPTSVM, params: {n_axes: 4}}
  - {model: nlsptsvm, label: NLSPTSVM 5, series: NLSPTSVM, params: {n_axes: 5}}

evaluation: {protocol: nested, folds: 10}

report:
  control: NLSPTSVM 1
  tables: [axes]
  figures: [axes]
  note: >-
    Our reconstruction of an experiment that Ding and Hua (2014) name; their own settings and
    figures were not available to us.
