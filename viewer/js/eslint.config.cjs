// For scripts/lint-page.
const { configs } = require('@eslint/js');

module.exports = [
	configs.recommended,
	{
		rules: {
			'no-undef': 'off', // tsc knows the browser's names.
			'eqeqeq': 'error',
			'prefer-const': 'error',
			'no-eval': 'error',
			'max-len': ['error', { code: 120, tabWidth: 4 }],
			'no-restricted-syntax': [
				'error',
				{
					selector: 'Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]',
					message: 'What a trace holds must stay text.',
				},
			],
		},
	},
];
