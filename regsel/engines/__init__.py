"""Least squares: the questions that methods ask, and two engines that answer them."""
