"""What a result says, apart from how it is shown: findings, tables, figures and phrases."""
