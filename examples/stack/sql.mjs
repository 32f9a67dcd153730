// Talks to PostgreSQL through psql, so that the example needs no driver.

import { execFileSync } from 'node:child_process';

/**
 * Runs a statement, in which :'name' stands for a value, and returns its rows.
 * @param {string} statement
 * @param {Record<string, string>} values
 */
export function sql(statement, values = {}) {
  const variables = Object.entries(values).map(([name, value]) => `--set=${name}=${value}`);
  const flags = ['--no-psqlrc', '--quiet', '--tuples-only', '--no-align', '--set=ON_ERROR_STOP=1', ...variables];
  const rows = execFileSync('psql', [...flags, `--dbname=${process.env.DATABASE_URL}`], { input: statement, encoding: 'utf8' });
  return rows.split('\n').filter(Boolean);
}
