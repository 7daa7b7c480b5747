"""Metrics, each as segment statistics and a formula over their sums.

sacrebleu, nltk and rouge-score define the numbers. Tests hold these faster versions equal to them.
"""
