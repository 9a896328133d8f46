# Wang, Liu and Ma (2018): Tables 1 to 3 and Fig. 2, at the paper's sizes, on five random splits.
#
# For BC, Cmc and KK, the paper's training plus test rows exceed the dataset, so not all test rows
# were held out. `overlap` samples the published number of test rows from all rows; `holdout`
# trains on the same rows and tests on the remainder.
name: wang2018
seed: 0

datasets:
  - {name: wdbc, label: BC, train_size: 424, test_size: {overlap: 200, holdout: 145}}
  - {name: cmc, label: Cmc, train_size: 1000, test_size: {overlap: 500, holdout: 473}}
  - {name: kr-vs-kp, label: KK, train_size: 3000, test_size: {overlap: 1500, holdout: 196}}
  - {name: magic, label: MGT, train_size: 10000, test_size: 5000}
  # Not in the paper: a two-dimensional dataset for the kept-rows figure.
  - {generator: ripley, label: Ripley, rows: 1000, train_size: 500, test_size: 500}
encoding: codes # keeps the dimensions of Table 1

models:
  # The paper's Step 2 has two interpretations: the distance between cluster centers (default), and
  # the distance to a pilot model's decision boundary ("margin").
  - {model: kmeans-lssvm, label: K-means}
  - {model: kmeans-lssvm, label: K-means margin, params: {distance: margin}}
  - {model: kmeans-lssvm, label: K-means same K, params: {n_clusters: meanshift}}
  - {model: meanshift-lssvm, label: Mean shift}
  - {model: meanshift-lssvm, label: Mean shift margin, params: {distance: margin}}
  # Controls: a random subset of the same size, and all rows.
  - {model: random-lssvm, label: Random}
  - {model: lssvm, label: Full LS-SVM}
  # For Fig. 2.
  - {model: svm, label: SVM, datasets: [BC]}

evaluation: {protocol: [holdout, overlap], repeats: 5}

report:
  published: wang2018
  control: Random
  tables: [wang2018]
  figures: [support-values, kept-rows]
