# Accuracy, fit time and predict time against the fraction of rows that a model keeps.
#
# Sparse models train only on the kept rows. Reduced models use them as kernel centers and compute
# the loss on all rows.
name: sparsity
seed: 0
datasets:
  - {name: wdbc, label: BC}
  - {name: cmc, label: Cmc}
  - {name: kr-vs-kp, label: Kr-vs-Kp}
  - {name: magic, label: MAGIC}
encoding: codes
models:
  - {model: lssvm, label: Full LS-SVM}
  - {model: reduced-lssvm, label: Reduced random 2%, series: Reduced random, params: {centers: random, n_centers: 0.02}}
  - {model: reduced-lssvm, label: Reduced random 5%, series: Reduced random, params: {centers: random, n_centers: 0.05}}
  - {model: reduced-lssvm, label: Reduced random 10%, series: Reduced random, params: {centers: random, n_centers: 0.1}}
  - {model: reduced-lssvm, label: Reduced K-means 2%, series: Reduced K-means, params: {centers: kmeans, n_centers: 0.02}}
  - {model: reduced-lssvm, label: Reduced K-means 5%, series: Reduced K-means, params: {centers: kmeans, n_centers: 0.05}}
  - {model: reduced-lssvm, label: Reduced K-means 10%, series: Reduced K-means, params: {centers: kmeans, n_centers: 0.1}}
  - {model: reduced-lssvm, label: Reduced modes 2%, series: Reduced modes, params: {centers: meanshift, n_centers: 0.02}}
  - {model: reduced-lssvm, label: Reduced modes 5%, series: Reduced modes, params: {centers: meanshift, n_centers: 0.05}}
  - {model: reduced-lssvm, label: Reduced modes 10%, series: Reduced modes, params: {centers: meanshift, n_centers: 0.1}}
  - {model: reduced-lssvm, label: Reduced greedy 2%, series: Reduced greedy, params: {centers: greedy, n_centers: 0.02}}
  - {model: reduced-lssvm, label: Reduced greedy 5%, series: Reduced greedy, params: {centers: greedy, n_centers: 0.05}}
  - {model: reduced-lssvm, label: Reduced greedy 10%, series: Reduced greedy, params: {centers: greedy, n_centers: 0.1}}
  - {model: meanshift-lssvm, label: Mean shift 10%, series: Mean shift, params: {near: 0.08, far: 0.02}}
  - {model: meanshift-lssvm, label: Mean shift 25%, series: Mean shift, params: {near: 0.2, far: 0.05}}
  - {model: meanshift-lssvm, label: Mean shift 45%, series: Mean shift, params: {near: 0.35, far: 0.1}}
  - {model: kmeans-lssvm, label: K-means 10%, series: K-means, params: {near: 0.08, far: 0.02}}
  - {model: kmeans-lssvm, label: K-means 25%, series: K-means, params: {near: 0.2, far: 0.05}}
  - {model: kmeans-lssvm, label: K-means 45%, series: K-means, params: {near: 0.35, far: 0.1}}
  - {model: random-lssvm, label: Random rows 10%, series: Random rows, params: {near: 0.08, far: 0.02}}
  - {model: random-lssvm, label: Random rows 25%, series: Random rows, params: {near: 0.2, far: 0.05}}
  - {model: random-lssvm, label: Random rows 45%, series: Random rows, params: {near: 0.35, far: 0.1}}
  # Pruning refits about 30 times per candidate, so it runs only on the smallest dataset.
  - {model: pruned-lssvm, label: Pruned 10%, series: Pruned, params: {near: 0.1, far: 0.0}, datasets: [BC]}
  - {model: pruned-lssvm, label: Pruned 25%, series: Pruned, params: {near: 0.25, far: 0.0}, datasets: [BC]}
  - {model: pruned-lssvm, label: Pruned 45%, series: Pruned, params: {near: 0.45, far: 0.0}, datasets: [BC]}
evaluation: {protocol: nested, folds: 10, inner_folds: 5}
report:
  control: Full LS-SVM
  tables: [sparsity]
  figures: [sparsity]
