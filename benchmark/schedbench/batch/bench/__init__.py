"""The leaderboard, `bench-v1`: its rules, its audits and an entry's score."""
