"""Following a case to its verdict, and so finding the work that it needs. The worker and the judge both do."""
