"""The long runs: both papers' tables, the leaderboard and the seed margins."""
