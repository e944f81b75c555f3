"""PPO on the published networks of RLScheduler and rlskedge."""
