// What the browser keeps: the key until the tab closes, and the ids of its own jobs.
//
// The page never lists the service's jobs. People who share a key, or a service that has none,
// would see each other's files.

const KEY_ITEM = "tolka-key";
const JOB_PREFIX = "tolka-job-1:"; // 1 is the version. An item for each job, as tabs write at once.
const UNFINISHED_LIFETIME = 30 * 24 * 3600 * 1000; // milliseconds

export const rememberedKey = () => ifAllowed(() => sessionStorage.getItem(KEY_ITEM)) ?? "";

export const rememberKey = (key) => ifAllowed(() => sessionStorage.setItem(KEY_ITEM, key));

export function rememberJob({ job_id, created, expires }) {
  const until = expires ? Date.parse(expires) : Date.now() + UNFINISHED_LIFETIME;
  const item = JSON.stringify({ id: job_id, created: Date.parse(created), until });
  ifAllowed(() => localStorage.setItem(JOB_PREFIX + job_id, item));
}

export const forgetJob = (id) => ifAllowed(() => localStorage.removeItem(JOB_PREFIX + id));

/** Their ids, oldest first. Those that have expired are forgotten. */
export function rememberedJobs() {
  const items = ifAllowed(() => Object.entries(localStorage)) ?? [];
  const jobs = items.filter(([name]) => name.startsWith(JOB_PREFIX)).map(([, x]) => JSON.parse(x));
  const ids = [];
  for (const { id, until } of jobs.sort((a, b) => a.created - b.created)) {
    if (until < Date.now()) forgetJob(id);
    else ids.push(id);
  }
  return ids;
}

/** A browser may be set to store nothing. */
function ifAllowed(use) {
  try {
    return use();
  } catch {
    return null;
  }
}
