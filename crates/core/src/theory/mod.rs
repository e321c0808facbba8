//! Closed forms and statistics.
//!
//! The forms below assume a sound hash, and n nodes with v points each. A ring with `pick=no_wrap` is given the
//! same forms, though it has one arc more.
//!
//! | quantity | form |
//! |---|---|
//! | a ring's shares | Dirichlet in the nodes' points |
//! | its mean cv² | L = (n − 1) / (nv + 1) |
//! | its mean cv | √L √(2 / (n − 1)) Γ(n/2) / Γ((n − 1)/2); within 0.5% from v = 10, and 4% at v = 1 |
//! | its mean max/mean | the mean of the largest of n Gamma(v) variables, over v, by quadrature |
//! | keys and popularity | mean cv² = L + (n − 1 − L) Q, where Q sums the keys' squared shares; Q + (1 − Q)/R for R sampled requests |
//! | m slots | the exact shares of m dealt among n |
//! | the hottest key | max/mean is at least its share over the largest fair share |
//! | modulo from n to m nodes | moves 1 − gcd(n, m) / max(n, m) |
//! | slots | move the ideal; where whole slots miss that by over 0.5%, their exact count |
//! | a ring, rendezvous | move the ideal on average; `replace` moves 2 / (n + 1) |
//! | growth from n to m, one node at a time | a minimal scheme moves H(m) − H(n) in all, where H(n) = 1 + 1/2 + … + 1/n |
//! | `binomial`'s shares | with E the least power of two from n up, and t = (1 − n/E)^`tries`, each bucket from E/2 on has (1 − t)/n, and the others share the rest |
//! | heirs on a ring | (n − 1)(1 − Π (W − v + j)/(W + j)), with W = (n − 1)v and j from 0 to v − 1 |
//! | lost copies | the chance that K of n nodes include R given ones |
//!
//! The mean cv lies below the root mean square √L, by 11% at 3 nodes and 3% at 10. The `theory` column always holds
//! a mean, and is empty where none is known: under Zipf traffic the charts draw the root mean square, and say so.
//! The form for max/mean describes the hash space. It is also given for the keys when there are so many that chance
//! adds under 1% to the cv.
//!
//! A step of a scenario has the theory of a single change on the cluster as it is by then. It has none after a
//! change to the `busiest` node, or where it matters which nodes chance picked. Slots have none for movement once
//! there are fewer than 100 for each node.

pub mod che;
pub mod floor;
pub mod shrinkage;
pub mod tails;

pub mod balance;
pub mod movement;
pub mod paired;
pub mod sampling;
pub mod statistics;
