//! The kinds of job that all studies share. A job holds every setting that decides its outputs, and the names of the jobs
//! that it reads. `files` names what they hand to each other, and `hashing` has the hashes that several of them need.

pub mod files;
pub mod hashing;
pub mod noise;
pub mod pairs;
pub mod recipe;
pub mod score;
pub mod select;
pub mod simulate;
pub mod stress;
pub mod time;
pub mod train;
pub mod user_file;
