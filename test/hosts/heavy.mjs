// Fills 100 MiB, says so with the file "began", and keeps them until there is a file "release".
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

const held = Buffer.alloc(100 << 20, 1);
writeFileSync('began', '');
while (!existsSync('release')) await setTimeout(50);
console.log(`held ${held.length >> 20} MiB`);
