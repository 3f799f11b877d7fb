"""Running a policy on bandits: the checked options, jobs, threads and executors."""
