"""What classes and numeric targets share: folds, views of the rows, learners and nesting."""
