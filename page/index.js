export { Agent } from './agent.js';
export { connect } from './connect.js';
export { Registry, registry } from './registry.js';
export { Tracker, track } from './track.js';
export { mountActiveProcesses } from './view/mount.js';

/** @typedef {import('./agent.js').AgentMetadata} AgentMetadata */
/** @typedef {import('./agent.js').Capability} Capability */
/** @typedef {import('./agent.js').CapabilityResult} CapabilityResult */
/** @typedef {import('./connect.js').Connection} Connection */
/** @typedef {import('./registry.js').Metadata} Metadata */
/** @typedef {import('./registry.js').ProcessRecord} ProcessRecord */
/** @typedef {import('./registry.js').ProcessSpec} ProcessSpec */
