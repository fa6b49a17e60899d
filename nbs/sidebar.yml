website:
  sidebar:
    contents:
      - text: Home
        href: index.ipynb
      - section: Guides
        contents:
          - guides/survival_basics.ipynb
          - guides/own_cohort.ipynb
          - guides/file_formats.ipynb
          - guides/geo_sources.ipynb
          - guides/which_method.ipynb
          - guides/reading_the_report.ipynb
          - guides/scoring.ipynb
          - guides/command_line.ipynb
          - guides/cluster.ipynb
          - guides/from_glmnet.ipynb
          - guides/developing.ipynb
          - guides/new_penalty.ipynb
      - section: Studies
        contents:
          - studies/transfer.ipynb
          - studies/simulation.ipynb
          - studies/gse88770.ipynb
          - studies/gse25055.ipynb
          - studies/semi_simulation.ipynb
          - studies/semi_cohorts.ipynb
          - studies/semi_sources.ipynb
          - studies/benchmarks.ipynb
      - reference.ipynb
      - arguments.qmd
      - limits.ipynb
      - text: "---"
      - section: Patients and outcomes
        contents:
          - data/outcome.ipynb
          - data/cohort.ipynb
          - data/folds.ipynb
          - core/kaplan_meier.ipynb
          - core/concordance.ipynb
          - data/simulation.ipynb
          - data/gompertz.ipynb
      - section: The solver
        contents:
          - core/losses.ipynb
          - core/penalties.ipynb
          - core/compiling.ipynb
          - core/design.ipynb
          - core/solver.ipynb
          - core/gram.ipynb
          - core/ridge.ipynb
          - core/problem.ipynb
          - core/path.ipynb
          - core/tuning.ipynb
      - section: The models
        contents:
          - models/penalized.ipynb
          - data/screening.ipynb
          - models/trans_aft.ipynb
          - core/imputation.ipynb
          - core/consensus.ipynb
          - models/semi.ipynb
      - section: Transfer
        contents:
          - models/transfer.ipynb
          - core/quadratic.ipynb
          - core/spectrum.ipynb
          - core/posteriors.ipynb
          - core/trust.ipynb
          - core/panel.ipynb
      - section: From tables to predictions
        contents:
          - data/harmonising.ipynb
          - data/encoding.ipynb
          - data/duplicates.ipynb
          - models/sources.ipynb
          - models/curves.ipynb
          - models/scores.ipynb
          - models/predictor.ipynb
          - models/base.ipynb
          - data/writing.ipynb
          - models/saving.ipynb
      - section: Evaluation
        contents:
          - evaluation/metrics.ipynb
          - evaluation/intervals.ipynb
          - evaluation/trials.ipynb
          - evaluation/parallel.ipynb
          - evaluation/exam.ipynb
          - evaluation/results.ipynb
          - evaluation/external.ipynb
          - evaluation/resampling.ipynb
          - evaluation/checks.ipynb
          - evaluation/chance.ipynb
          - evaluation/verdict.ipynb
          - evaluation/plots.ipynb
          - evaluation/page.ipynb
          - evaluation/methods.ipynb
          - evaluation/report.ipynb
      - section: Reading data
        contents:
          - data/tables.ipynb
          - data/files.ipynb
          - data/numerals.ipynb
          - data/names.ipynb
          - data/cells.ipynb
          - data/headers.ipynb
          - data/delimited.ipynb
          - data/formats.ipynb
          - data/fields.ipynb
          - data/strays.ipynb
          - data/features.ipynb
          - data/layout.ipynb
          - data/joining.ipynb
          - data/patients.ipynb
          - data/caching.ipynb
          - data/download.ipynb
          - data/datasets.ipynb
          - data/geo_records.ipynb
          - data/geo_archive.ipynb
          - data/probes.ipynb
          - data/geo_outcomes.ipynb
          - data/geo.ipynb
          - data/genes.ipynb
          - data/loading.ipynb
          - data/inspection.ipynb
      - section: Interfaces
        contents:
          - description.ipynb
          - gathering.ipynb
          - analysis.ipynb
          - cli.ipynb
          - init.ipynb
      - section: Study protocols
        contents:
          - evaluation/studies.ipynb
          - protocols/simulation.ipynb
          - protocols/transfer.ipynb
          - protocols/breast.ipynb
          - protocols/gse88770.ipynb
          - protocols/gse25055.ipynb
          - protocols/semi_methods.ipynb
          - protocols/semi_simulation.ipynb
          - protocols/semi_cohorts.ipynb
          - protocols/semi_sources.ipynb
