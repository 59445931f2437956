"""Who is acting, how they prove it, what they may do, and what they did."""
