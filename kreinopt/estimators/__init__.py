"""The scikit-learn classifiers. Import them from `kreinopt` itself."""
